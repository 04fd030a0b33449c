// Written by `make survey`, from runs of onnxruntime-qnn 2.7.0.
.lowest_opset = 7,
.highest_opset = 28,
.operators =
    "Abs Add And ArgMax ArgMin Atan Attention AveragePool BatchNormalization Bernoulli "
    "BlackmanWindow Cast CastLike Ceil Clip Concat Constant ConstantOfShape Conv ConvTranspose "
    "Cos CumSum DepthToSpace DequantizeLinear Div Dropout DynamicQuantizeLinear Einsum Elu Equal "
    "Erf Exp Expand Flatten Floor GRU Gather GatherElements GatherND Gelu Gemm GlobalAveragePool "
    "GlobalMaxPool Greater GreaterOrEqual GridSample GroupNormalization HannWindow HardSigmoid "
    "HardSwish Identity InstanceNormalization IsNaN LRN LSTM LayerNormalization LeakyRelu Less "
    "LessOrEqual Log LogSoftmax LpNormalization MatMul Max MaxPool MaxRoiPool Mean "
    "MelWeightMatrix Min Mish Mod Mul Neg NegativeLogLikelihoodLoss Not OneHot Or PRelu Pad Pow "
    "QLinearConv QLinearMatMul QuantizeLinear RMSNormalization RandomNormalLike RandomUniformLike "
    "Range Reciprocal ReduceL2 ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceSum Relu "
    "Reshape Resize RoiAlign RotaryEmbedding Round STFT ScatterElements ScatterND Selu Shape "
    "Sigmoid Sign Sin Slice Softmax Softplus SpaceToDepth Split Sqrt Squeeze Sub Sum SwiGLU Swish "
    "Tan Tanh ThresholdedRelu Tile TopK Transpose Unsqueeze Upsample Where Xor "
    "com.microsoft.DequantizeLinear com.microsoft.FusedMatMul com.microsoft.Gelu "
    "com.microsoft.QuantizeLinear com.microsoft.QuickGelu",
.types =
    "float32 uint8 int8 uint16 int16 int32 int64 bool float16 float64 uint32 uint4 int4 uint2 "
    "int2",
.gaps =
    "AveragePool:ceil_mode=1 AveragePool:spare-pads Cast:int64-output Clip:input1 "
    "ConstantOfShape:input0 Einsum:rank1 Equal:bool Erf:alone Expand:float64 Expand:input1 "
    "Expand:open1 Gather:int64-output Loop:passed-on Mod:fmod=1 Neg:int64 Pad:input1 Pad:int64 "
    "Pad:mode=edge Range:input1 ReduceMin:extents Reshape:extent Reshape:input1 "
    "Resize:antialias=1 Resize:axis0 Resize:axis1 Resize:input2 Resize:input3 Resize:rounded "
    "ScatterElements:reduction=add ScatterND:one-place Sigmoid:small Slice:backward Slice:input1 "
    "Slice:input2 Tile:input1 TopK:extent TopK:input1 output:float64",
