"""An async web app that gives each customer a schedule."""
