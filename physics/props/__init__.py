"""Props: the bodies on a track. Each car has its own copy of them, which sleep until something comes near."""
