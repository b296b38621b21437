"""What the buttons and the API do. Each action is a job."""
