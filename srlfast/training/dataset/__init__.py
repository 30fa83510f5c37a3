"""What a model learns from: examples, generated text, word vectors and the sense index."""
