"""Files: IDX images, tables, models and ONNX."""
