"""Pictures, videos and live frames to signs. Torch loads with `handspan.Recognizer`."""
