"""What a student's code can see, reach and use."""
