"""The promises. These read only the store, do their own arithmetic, and import nothing of Berth's but its values."""
