"""A batch behind Gymnasium's single and vector interfaces."""
