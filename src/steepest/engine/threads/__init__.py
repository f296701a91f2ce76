"""The threads of one fit: how they wait for each other, and how many are used."""
