//! Checks a model, and cuts a slice into chunks without copying it.
use std::ffi::{c_void, CStr, CString};
use std::os::raw::c_char;
use std::ptr::null;

#[repr(C)]
struct Diagnostic {
    code: *const c_char,
    what: *const c_char,
    why: *const c_char,
    how: *const c_char,
    file: *const c_char,
    node: *const c_char,
}

/// The first members of CleaveReport, which only the library allocates.
#[repr(C)]
struct Report {
    json: *const c_char,
    text: *const c_char,
}

#[repr(C)]
struct TensorType {
    element_type: i32,
    rank: usize,
    shape: *const i64,
    strides: *const i64,
}

type Error = *const Diagnostic;
type Plan = *const c_void;

#[link(name = "cleave")]
extern "C" {
    fn cleave_error_free(error: Error);
    fn cleave_check(input: *const c_char, options: *const c_void, out: *mut *const Report)
        -> Error;
    fn cleave_report_free(report: *const Report);
    fn cleave_plan_chunks(input: &TensorType, axis: i64, chunk: i64, plan: &mut Plan) -> Error;
    fn cleave_plan_count(plan: Plan) -> usize;
    fn cleave_plan_piece(plan: Plan, index: usize, shape: *mut i64, bytes: &mut usize) -> Error;
    fn cleave_plan_views(plan: Plan, input: *const f32, starts: *mut *const f32, n: usize)
        -> Error;
    fn cleave_plan_free(plan: Plan);
}

struct OwnedPlan(Plan);

impl Drop for OwnedPlan {
    fn drop(&mut self) {
        unsafe { cleave_plan_free(self.0) }
    }
}

unsafe fn owned(text: *const c_char) -> String {
    CStr::from_ptr(text).to_string_lossy().into_owned()
}

unsafe fn result_of(error: Error) -> Result<(), String> {
    if error.is_null() {
        return Ok(());
    }
    let message = format!("{} [{}]", owned((*error).what), owned((*error).code));
    cleave_error_free(error);
    Err(message)
}

fn check(path: &str) -> Result<String, String> {
    let path = CString::new(path).map_err(|error| error.to_string())?;
    let mut report = null();
    unsafe {
        result_of(cleave_check(path.as_ptr(), null(), &mut report))?;
        let text = owned((*report).text);
        cleave_report_free(report);
        Ok(text)
    }
}

fn chunks(samples: &[f32], size: i64) -> Result<Vec<&[f32]>, String> {
    const FLOAT32: i32 = 1;
    let length = samples.len() as i64;
    let input = TensorType { element_type: FLOAT32, rank: 1, shape: &length, strides: null() };
    let mut plan = OwnedPlan(null());
    unsafe {
        result_of(cleave_plan_chunks(&input, 0, size, &mut plan.0))?;
        let mut starts = vec![null(); cleave_plan_count(plan.0)];
        result_of(cleave_plan_views(plan.0, samples.as_ptr(), starts.as_mut_ptr(), starts.len()))?;
        let mut pieces = Vec::new();
        for (index, start) in starts.into_iter().enumerate() {
            let (mut extent, mut bytes) = (0, 0);
            result_of(cleave_plan_piece(plan.0, index, &mut extent, &mut bytes))?;
            pieces.push(std::slice::from_raw_parts(start, extent as usize));
        }
        Ok(pieces)
    }
}

fn main() -> Result<(), String> {
    let model = std::env::args().nth(1).ok_or("usage: rust_example MODEL")?;
    print!("{}", check(&model)?);
    let samples = [1.0, 2.0, 3.0, 4.0, 5.0];
    println!("chunks: {:?}", chunks(&samples, 2)?);
    println!("refused: {}", chunks(&samples, 0).unwrap_err());
    Ok(())
}
