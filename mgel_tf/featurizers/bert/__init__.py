"""What a BERT reads: each pretrained family's tokens, their packing, and their masking."""
