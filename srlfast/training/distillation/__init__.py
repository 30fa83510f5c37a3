"""Learning from a teacher: the text, and the teacher's labels for it."""
