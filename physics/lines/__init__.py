"""The quickest line round a track, for a car taken as a point mass."""
