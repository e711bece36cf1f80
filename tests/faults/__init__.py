"""The fault run: robots work a queue while every process is killed at random, and their logs are checked."""
