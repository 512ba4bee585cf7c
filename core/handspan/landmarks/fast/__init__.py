"""MediaPipe's networks run directly in OpenVINO, with our own crop-and-track loop."""
