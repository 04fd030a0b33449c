// Written by `make survey`, from runs of apache-tvm 0.27.0.post1.
.lowest_opset = 7,
.highest_opset = 29,
.operators =
    "Abs Acos Acosh Add AffineGrid And ArgMax ArgMin Asin Asinh Atan Atanh AveragePool "
    "BatchNormalization BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Cast CastLike Ceil "
    "Clip Compress Concat Constant ConstantOfShape Conv ConvTranspose Cos Cosh CumSum "
    "DepthToSpace DequantizeLinear Div Dropout DynamicQuantizeLinear Einsum Elu Equal Erf Exp "
    "Expand EyeLike Flatten Floor Gather GatherElements GatherND Gelu Gemm GlobalAveragePool "
    "GlobalLpPool GlobalMaxPool Greater GreaterOrEqual GridSample GroupNormalization HardSigmoid "
    "HardSwish Hardmax Identity InstanceNormalization IsInf IsNaN LRN LayerNormalization "
    "LeakyRelu Less LessOrEqual Log LogSoftmax LpPool MatMul MatMulInteger Max MaxPool MaxRoiPool "
    "MaxUnpool Mean MeanVarianceNormalization Min Mish Mod Mul Neg NonMaxSuppression NonZero Not "
    "OneHot Optional OptionalGetElement Or PRelu Pad Pow QuantizeLinear RMSNormalization Range "
    "Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin "
    "ReduceProd ReduceSum ReduceSumSquare Relu Reshape Resize RoiAlign Round Scatter "
    "ScatterElements ScatterND Selu Shape Shrink Sigmoid Sign Sin Sinh Size Slice Softmax "
    "Softplus Softsign SpaceToDepth Split Sqrt Squeeze Sub Sum Tan Tanh ThresholdedRelu Tile TopK "
    "Transpose Trilu Unique Unsqueeze Where Xor com.microsoft.BiasGelu "
    "com.microsoft.DequantizeLinear com.microsoft.FastGelu com.microsoft.Gelu "
    "com.microsoft.QuantizeLinear",
.types =
    "float32 uint8 int8 uint16 int16 int32 int64 bool float16 float64 uint32 uint64 bfloat16 "
    "float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz",
.gaps =
    "ConstantOfShape:input0 Equal:bool Expand:open1 If:open-inside Loop:passed-on Pad:input1 "
    "ReduceMax:nothing ReduceMin:extents Reshape:extent Reshape:input1 Resize:antialias=1 "
    "Resize:axes= Resize:axis0 Resize:axis1 Resize:input2 Resize:input3 "
    "Resize:keep_aspect_ratio_policy=not_larger Resize:keep_aspect_ratio_policy=not_smaller "
    "Slice:backward Slice:lost-shape TopK:extent TopK:input1",
