"""Questions with known answers, over rendered music and over real recordings."""
