from importlib import import_module
from pkgutil import iter_modules

from .account import Account, Membership, Token
from .attempt import Attempt, ExceptionType, Outcome
from .audit import AuditEntry
from .batch import Batch, BatchState
from .event import Event, EventKind
from .figure import Cause, Figure
from .flow import Flow, FlowStep
from .grant import Grant, Level
from .item import Item, Priority, Review, SlaStatus
from .item_content import ItemContent, TakenReference
from .queue import Environment, Queue, QueueState, RobotVisit, SchemaType, UniqueReferences
from .settings_version import SettingsVersion
from .stored_answer import StoredAnswer
from .sweep_run import SweepRun
from .tally import Tally
from .transition import Mover, Status, Transition

__all__ = [
    "Account", "Attempt", "AuditEntry", "Batch", "BatchState", "Cause", "Environment", "Event",
    "EventKind", "ExceptionType", "Figure", "Flow", "FlowStep", "Grant", "Item", "ItemContent", "Level",
    "Membership", "Mover", "Outcome", "Priority", "Queue", "QueueState", "Review", "RobotVisit", "SchemaType",
    "SettingsVersion", "SlaStatus", "Status", "StoredAnswer", "SweepRun", "TakenReference", "Tally", "Token",
    "Transition", "UniqueReferences",
]  # fmt: skip

# Django finds a model only if its module is imported, and the list above names only the core ones.
for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
