// Written by `make survey`, from runs of MNN 3.6.1.
.lowest_opset = 7,
.highest_opset = 29,
.operators =
    "Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh AveragePool BatchNormalization "
    "BitShift Cast CastLike Ceil Celu Clip Compress Concat Constant ConstantOfShape Conv "
    "ConvTranspose Cos Cosh CumSum DepthToSpace Det Div Dropout DynamicQuantizeLinear Einsum Elu "
    "Equal Erf Exp Expand Expm1 EyeLike Flatten Floor GRU Gather GatherElements GatherND Gelu "
    "Gemm GlobalAveragePool GlobalLpPool GlobalMaxPool Greater GreaterOrEqual GridSample "
    "HardSigmoid HardSwish Identity InstanceNormalization LRN LSTM LayerNormalization LeakyRelu "
    "Less LessOrEqual Log Log1p LogSoftmax LpNormalization MatMul Max MaxPool MaxRoiPool "
    "MaxUnpool Mean MeanVarianceNormalization Min Mod Mul Neg NegativeLogLikelihoodLoss "
    "NonMaxSuppression NonZero Not OneHot Or PRelu Pad Pow RNN RandomNormal RandomNormalLike "
    "RandomUniform RandomUniformLike Range Reciprocal ReduceL1 ReduceL2 ReduceLogSum "
    "ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Relu "
    "Reshape Resize ReverseSequence RoiAlign STFT Scatter ScatterElements ScatterND Selu Shape "
    "Sigmoid Sign Sin Sinh Size Slice Softmax SoftmaxCrossEntropyLoss Softplus Softsign "
    "SpaceToDepth Split Sqrt Squeeze Sub Sum Tan Tanh ThresholdedRelu Tile TopK Transpose Trilu "
    "Unique Unsqueeze Upsample Where Xor com.microsoft.Gelu",
.types =
    "float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64 "
    "float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz uint4 int4 uint2",
.gaps =
    "AveragePool:constant Gather:captured LSTM:direction=bidirectional MatMul:empty-batch "
    "MaxPool:constant Mod:fmod=1 ReduceL1:opset18 ReduceL2:opset18 ReduceLogSum:opset18 "
    "ReduceLogSumExp:opset18 ReduceMax:nothing ReduceSumSquare:opset18 Resize:antialias=1 "
    "Resize:axis0 Resize:axis1 Resize:keep_aspect_ratio_policy=not_larger "
    "Resize:keep_aspect_ratio_policy=not_smaller Resize:mode=cubic Resize:rounded "
    "ScatterND:one-place ScatterND:reduction=add",
