"""What the user's labels and answers add: tuned weights, a check of the score, and a lucky rate."""
