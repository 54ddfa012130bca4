"""What answers questions. Each backend is a module with `build(device, devices)`."""
