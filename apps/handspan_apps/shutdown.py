from threading import Event

# Set when the server is told to stop. Python waits for its reading threads before it exits, so they must give up.
STOPPING = Event()
