"""What Berth does for cluster autoscalers, and knows about them."""
