"""Small helpers that know nothing of networks: files, threads, memory, progress and words."""
