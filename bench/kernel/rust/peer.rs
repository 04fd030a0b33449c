//! Times the Split kernel of the crate onnx-runtime-ep-cpu. Loaded with ctypes.

use std::ffi::c_void;
use std::slice::from_raw_parts;
use std::time::Instant;

use onnx_runtime_ep_api::{DevicePtr, DevicePtrMut, KernelFactory, TensorMut, TensorView};
use onnx_runtime_ep_cpu::kernels::split::SplitFactory;
use onnx_runtime_ir::{Attribute, DataType, DeviceId, Node, NodeId, compute_contiguous_strides};

/// The seconds that `calls` splits of a dense input take, or -1 if it is refused.
///
/// # Safety
/// `shape` has `rank` entries, `sizes` and `places` have `count`, and the buffers fit them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn time_crate(
    calls: usize,
    input: *const c_void,
    element_type: i32,
    rank: usize,
    shape: *const usize,
    axis: usize,
    count: usize,
    sizes: *const i64,
    places: *const *mut c_void,
) -> f64 {
    let shape = unsafe { from_raw_parts(shape, rank) };
    let sizes = unsafe { from_raw_parts(sizes, count) };
    let places = unsafe { from_raw_parts(places, count) };

    let mut node = Node::new(NodeId(0), "Split", vec![], vec![]);
    node.attributes.extend([
        ("axis".into(), Attribute::Int(axis as i64)),
        ("split".into(), Attribute::Ints(sizes.to_vec())),
    ]);
    let (Some(dtype), Ok(kernel)) = (
        DataType::from_onnx(element_type),
        SplitFactory.create(&node, &[]),
    ) else {
        return -1.0;
    };

    let cpu = DeviceId::cpu();
    let strides = compute_contiguous_strides(shape);
    let input = TensorView::new(DevicePtr(input), dtype, shape, &strides, cpu);
    let layouts: Vec<_> = sizes
        .iter()
        .map(|&size| {
            let mut piece = shape.to_vec();
            piece[axis] = size as usize;
            let strides = compute_contiguous_strides(&piece);
            (piece, strides)
        })
        .collect();
    let mut outputs: Vec<_> = std::iter::zip(places, &layouts)
        .map(|(&place, (piece, strides))| {
            TensorMut::new(DevicePtrMut(place), dtype, piece, strides, cpu)
        })
        .collect();

    let inputs = [input];
    let start = Instant::now();
    if (0..calls).all(|_| kernel.execute(&inputs, &mut outputs).is_ok()) {
        start.elapsed().as_secs_f64()
    } else {
        -1.0
    }
}
