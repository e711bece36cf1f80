"""The queue API of UiPath Orchestrator, as a translation onto the services."""
