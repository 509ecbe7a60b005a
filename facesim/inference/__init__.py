"""Running ONNX models: onnxruntime's sessions and devices, and the rewrites that make the graphs fast."""
