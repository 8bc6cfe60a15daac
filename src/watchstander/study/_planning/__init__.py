"""What is settled before a run: its size, cost, power and stopping rules, and slips in its study."""
