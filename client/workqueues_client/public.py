"""The names that `workqueues_client` offers."""

from .claimed import ClaimedItem
from .client import Client
from .errors import (
    BulkRejected,
    BusinessException,
    DuplicateReference,
    Forbidden,
    IdempotencyKeyReused,
    Invalid,
    ItemProcessing,
    LeaseLost,
    MethodNotAllowed,
    NameTaken,
    NotConfigured,
    NotFound,
    QueueNotFound,
    QueueOwnedByOrchestration,
    QueuePaused,
    RateLimited,
    SchemaViolation,
    SettingLocked,
    StaleVersion,
    TooLarge,
    TransitionNotAllowed,
    Unauthenticated,
    Unavailable,
    WorkQueuesError,
)
from .flows import Flow
from .queues import Queue
from .records import Batch, Item, Job, NewItem, Record, Stats
from .results import Summary
from .run import Run
from .values import Number

__all__ = [
    "Batch",
    "BulkRejected",
    "BusinessException",
    "ClaimedItem",
    "Client",
    "DuplicateReference",
    "Flow",
    "Forbidden",
    "IdempotencyKeyReused",
    "Invalid",
    "Item",
    "ItemProcessing",
    "Job",
    "LeaseLost",
    "MethodNotAllowed",
    "NameTaken",
    "NewItem",
    "NotConfigured",
    "NotFound",
    "Number",
    "Queue",
    "QueueNotFound",
    "QueueOwnedByOrchestration",
    "QueuePaused",
    "RateLimited",
    "Record",
    "Run",
    "SchemaViolation",
    "SettingLocked",
    "StaleVersion",
    "Stats",
    "Summary",
    "TooLarge",
    "TransitionNotAllowed",
    "Unauthenticated",
    "Unavailable",
    "WorkQueuesError",
]
