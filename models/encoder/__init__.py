"""BERT-family encoders on their fast path: no padding, int8 or half precision, and an early stop."""
