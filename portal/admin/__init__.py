"""Django's admin. Every model can be read; whatever can be changed is changed by a service."""
