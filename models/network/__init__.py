"""The networks: inference on ONNX Runtime, and their training in torch."""
