// Written by `make survey`, from runs of opencv-python-headless 5.1.0.95.
.lowest_opset = 7,
.highest_opset = 29,
.operators =
    "Abs Acos Acosh Add AffineGrid And ArgMax ArgMin Asin Asinh Atan Atanh Attention AveragePool "
    "BatchNormalization BitCast BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor "
    "BlackmanWindow Cast CastLike CausalConvWithState Ceil Celu CenterCropPad Clip Compress "
    "Concat Constant ConstantOfShape Conv ConvInteger ConvTranspose Cos Cosh CumProd CumSum DFT "
    "DepthToSpace DequantizeLinear Det Div Dropout DynamicQuantizeLinear Einsum Elu Equal Erf Exp "
    "Expand EyeLike Flatten Floor GRU Gather GatherElements GatherND Gelu Gemm GlobalAveragePool "
    "GlobalMaxPool Greater GreaterOrEqual GridSample GroupNormalization HannWindow HardSigmoid "
    "HardSwish Hardmax Identity ImageDecoder InstanceNormalization IsInf IsNaN LRN LSTM "
    "LayerNormalization LeakyRelu Less LessOrEqual LinearAttention Log LogSoftmax LpNormalization "
    "LpPool MatMul MatMulInteger Max MaxPool Mean Min Mish Mod Mul Neg NegativeLogLikelihoodLoss "
    "NonMaxSuppression NonZero Not OneHot Or PRelu Pad Pow QLinearConv QLinearMatMul "
    "QuantizeLinear RMSNormalization RNN RandomNormalLike Range Reciprocal ReduceL1 ReduceL2 "
    "ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
    "ReduceSumSquare Relu Reshape Resize RoiAlign Round Scan Scatter ScatterElements ScatterND "
    "Selu Shape Shrink Sigmoid Sign Sin Sinh Size Slice Softmax SoftmaxCrossEntropyLoss Softplus "
    "Softsign SpaceToDepth Split Sqrt Squeeze Sub Sum Swish Tan Tanh ThresholdedRelu Tile TopK "
    "Transpose Trilu Unique Unsqueeze Upsample Where Xor com.microsoft.DequantizeLinear "
    "com.microsoft.Gelu com.microsoft.QuantizeLinear",
.types =
    "float32 uint8 int8 uint16 int16 int32 int64 bool float16 float64 bfloat16 float8_e4m3fn "
    "float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz uint4 int4",
.gaps =
    "Conv:constant Equal:bool Erf:reordered Gemm:quantized-bias InstanceNormalization:after-conv "
    "Loop:passed-on MaxPool:constant ReduceMax:nothing Resize:axes= Resize:axis0 Resize:axis1 "
    "Resize:keep_aspect_ratio_policy=not_larger Resize:keep_aspect_ratio_policy=not_smaller "
    "Resize:rounded Resize:smoothed",
