// Written by `make survey`, from runs of tract 0.23.9.
.lowest_opset = 7,
.highest_opset = 29,
.operators =
    "Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh Attention AveragePool "
    "BatchNormalization BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor BlackmanWindow Cast "
    "CastLike Ceil Celu Clip Concat Constant ConstantOfShape Conv ConvInteger ConvTranspose Cos "
    "Cosh CumSum DFT DepthToSpace DequantizeLinear Div Dropout Einsum Elu Equal Erf Exp Expand "
    "EyeLike Flatten Floor GRU Gather GatherElements GatherND Gelu Gemm GlobalAveragePool "
    "GlobalMaxPool Greater GreaterOrEqual GridSample GroupNormalization HannWindow HardSigmoid "
    "HardSwish Hardmax Identity InstanceNormalization IsInf IsNaN LRN LSTM LayerNormalization "
    "LeakyRelu Less LessOrEqual Log LogSoftmax LpNormalization MatMul MatMulInteger Max MaxPool "
    "Mean MeanVarianceNormalization MelWeightMatrix Min Mish Mod Mul Multinomial Neg "
    "NonMaxSuppression NonZero Not OneHot Or PRelu Pad Pow QLinearConv QLinearMatMul "
    "QuantizeLinear RMSNormalization RNN RandomNormal RandomUniform Range Reciprocal ReduceL1 "
    "ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
    "ReduceSumSquare Relu Reshape Resize RotaryEmbedding Round STFT Scan Scatter ScatterElements "
    "ScatterND Selu Shape Shrink Sigmoid Sign Sin Sinh Size Slice Softmax Softplus Softsign "
    "SpaceToDepth Split Sqrt Squeeze Sub Sum Swish Tan Tanh ThresholdedRelu Tile TopK Transpose "
    "Trilu Unsqueeze Where Xor com.microsoft.BiasGelu com.microsoft.DequantizeLinear "
    "com.microsoft.FastGelu com.microsoft.Gelu com.microsoft.QuantizeLinear "
    "com.microsoft.QuickGelu com.microsoft.SkipLayerNormalization",
.types =
    "float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64",
.gaps =
    "Cast:int64-output ConstantOfShape:input0 Equal:bool Expand:input1 Expand:open1 "
    "Loop:passed-on Pad:input1 Reshape:input1 Resize:input2 Resize:input3 Resize:smoothed "
    "Slice:backward Slice:input1 Slice:input2 Tile:input1 input:output",
