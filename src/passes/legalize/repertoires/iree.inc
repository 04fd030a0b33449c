// Written by `make survey`, from runs of iree-base-compiler 3.14.0.
.lowest_opset = 7,
.highest_opset = 29,
.operators =
    "Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh AveragePool BatchNormalization "
    "Bernoulli BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor BlackmanWindow Cast CastLike "
    "Ceil Celu CenterCropPad Clip Concat Constant ConstantOfShape Conv ConvInteger ConvTranspose "
    "Cos Cosh CumSum DepthToSpace DequantizeLinear Det Div Dropout DynamicQuantizeLinear Einsum "
    "Elu Equal Erf Exp Expand EyeLike Flatten Floor GRU Gather GatherElements GatherND Gelu Gemm "
    "GlobalAveragePool GlobalLpPool GlobalMaxPool Greater GreaterOrEqual GridSample "
    "GroupNormalization HannWindow HardSigmoid HardSwish Hardmax Identity InstanceNormalization "
    "IsInf IsNaN LRN LSTM LayerNormalization LeakyRelu Less LessOrEqual Log LogSoftmax "
    "LpNormalization LpPool MatMul MatMulInteger Max MaxPool Mean MeanVarianceNormalization "
    "MelWeightMatrix Min Mish Mod Mul Multinomial Neg NegativeLogLikelihoodLoss NonMaxSuppression "
    "NonZero Not OneHot Optional OptionalGetElement OptionalHasElement Or PRelu Pad Pow "
    "QuantizeLinear RNN RandomNormal RandomNormalLike RandomUniform RandomUniformLike Range "
    "Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin "
    "ReduceProd ReduceSum ReduceSumSquare Relu Reshape Resize ReverseSequence Round STFT Scan "
    "Scatter ScatterElements ScatterND Selu Shape Shrink Sigmoid Sign Sin Sinh Size Slice Softmax "
    "SoftmaxCrossEntropyLoss Softplus SpaceToDepth Split Sqrt Squeeze Sub Sum Tan Tanh "
    "TfIdfVectorizer ThresholdedRelu Tile TopK Transpose Trilu Unsqueeze Upsample Where Xor "
    "com.microsoft.FastGelu com.microsoft.FusedMatMul com.microsoft.QuickGelu",
.types =
    "float32 uint8 int8 int16 int32 int64 bool float16 float64 bfloat16 float8_e4m3fn "
    "float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz",
.gaps =
    "AveragePool:spare-pads Conv:spare-pads Expand:open1 GridSample:padding_mode=border "
    "If:open-inside Loop:passed-on NonMaxSuppression:open0 Pow:scalar-base Resize:antialias=1 "
    "Resize:axes= Resize:axis0 Resize:axis1 Resize:keep_aspect_ratio_policy=not_larger "
    "Resize:keep_aspect_ratio_policy=not_smaller Resize:rounded Slice:before13 Softmax:before13 "
    "Split:before13 Unsqueeze:before13 output:float64",
