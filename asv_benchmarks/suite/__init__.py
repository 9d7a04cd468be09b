"""The accuracy suite: cksl and its peers on the same tasks and draws of labels."""
