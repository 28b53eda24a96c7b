"""From the files and arrays that users have to tracks."""
