"""What every task shares: a batch, its episodes, and the kernel that steps them."""
