// Written by `make survey`, from runs of rknn-toolkit2 2.5.0.
.lowest_opset = 7,
.highest_opset = 19,
.operators =
    "Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh AveragePool BatchNormalization "
    "Bernoulli BitwiseAnd BitwiseNot BitwiseOr BitwiseXor BlackmanWindow Cast CastLike Ceil Celu "
    "CenterCropPad Clip Col2Im Compress Concat Constant ConstantOfShape Conv ConvTranspose Cos "
    "Cosh CumSum DepthToSpace Det Div Dropout Einsum Elu Equal Erf Exp Expand EyeLike Flatten "
    "Floor GRU Gather GatherElements GatherND Gemm GlobalAveragePool GlobalLpPool GlobalMaxPool "
    "Greater GreaterOrEqual GridSample HannWindow HardSigmoid HardSwish Hardmax Identity "
    "InstanceNormalization IsInf IsNaN LRN LSTM LayerNormalization LeakyRelu Less LessOrEqual Log "
    "LogSoftmax LpNormalization LpPool MatMul MatMulInteger Max MaxPool MaxRoiPool MaxUnpool Mean "
    "MeanVarianceNormalization MelWeightMatrix Min Mish Mod Mul Multinomial Neg "
    "NegativeLogLikelihoodLoss Not OneHot OptionalGetElement Or PRelu Pad Pow QLinearConv "
    "QLinearMatMul RNN Range Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax "
    "ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Relu Reshape Resize "
    "ReverseSequence RoiAlign Round STFT Scan Scatter ScatterElements ScatterND Selu Shape Shrink "
    "Sigmoid Sign Sin Sinh Slice Softmax SoftmaxCrossEntropyLoss Softplus Softsign SpaceToDepth "
    "Split Sqrt Squeeze Sub Sum Tan Tanh TfIdfVectorizer ThresholdedRelu Tile TopK Transpose "
    "Trilu Unsqueeze Upsample Where Xor com.microsoft.BiasGelu com.microsoft.FastGelu "
    "com.microsoft.FusedConv com.microsoft.FusedMatMul com.microsoft.Gelu com.microsoft.QuickGelu "
    "com.microsoft.SkipLayerNormalization",
.types =
    "float32 int8 int16 int32 int64 bool float16 float64",
.gaps =
    "Add:windows Concat:scaled-piece ConstantOfShape:input0 Expand:input1 Expand:open1 "
    "Loop:passed-on Pad:input1 Range:input1 ReduceMax:no-axes ReduceMin:extents Reshape:extent "
    "Reshape:input1 Resize:axis0 Resize:input2 Resize:input3 Resize:mode=cubic Resize:rounded "
    "Resize:smoothed Slice:backward Slice:bool Slice:input1 Slice:input2 Slice:int64 Tile:input1 "
    "TopK:extent TopK:input1 input:output input:rank0 output:constant output:repeated",
