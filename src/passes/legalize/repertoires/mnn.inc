// Written by `make survey`, from runs of MNN 3.6.1.
.lowest_opset = 7,
.highest_opset = 29,
.operators =
    "Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh BatchNormalization BitShift Cast "
    "CastLike Ceil Celu Clip Compress Concat Constant ConstantOfShape Conv ConvTranspose Cos Cosh "
    "CumSum DepthToSpace Det Div Dropout Einsum Elu Equal Erf Exp Expand Expm1 EyeLike Flatten "
    "Floor Gather GatherElements GatherND Gelu Gemm GlobalAveragePool GlobalLpPool GlobalMaxPool "
    "Greater GreaterOrEqual HardSigmoid HardSwish Identity InstanceNormalization LRN "
    "LayerNormalization LeakyRelu LessOrEqual Log Log1p LpNormalization MatMul Max MaxRoiPool "
    "MaxUnpool Mean MeanVarianceNormalization Min Mul Neg NegativeLogLikelihoodLoss "
    "NonMaxSuppression NonZero Not Or PRelu Pad Pow RandomNormal RandomNormalLike RandomUniform "
    "RandomUniformLike Range Reciprocal ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum Relu "
    "Reshape Resize ReverseSequence RoiAlign STFT Scatter ScatterElements ScatterND Selu Shape "
    "Sigmoid Sign Sin Sinh Size Slice Softmax SoftmaxCrossEntropyLoss Softplus Softsign "
    "SpaceToDepth Split Sqrt Squeeze Sub Sum Tan Tanh ThresholdedRelu Tile TopK Transpose Trilu "
    "Unsqueeze Upsample Where Xor com.microsoft.Gelu",
.types =
    "float32 uint8 int8 uint16 int16 int32 int64 string float16 float64 uint32 uint64 "
    "float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz uint4 int4 uint2",
.gaps =
    "Resize:mode=cubic ScatterND:reduction=add",
