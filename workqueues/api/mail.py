from django.http import HttpRequest, HttpResponse
from drf_spectacular.utils import extend_schema
from msgspec import UNSET, UnsetType, defstruct, to_builtins

from workqueues.engine.shapes import Shape
from workqueues.models.mail import MailKind
from workqueues.services.mail.preferences import choose_mail, mail_choices

from .endpoint import Endpoint, answer, route

MailChoices = defstruct(
    "MailChoices", [(kind, bool | UnsetType, UNSET) for kind in MailKind.values], bases=(Shape,)
)


class MailView(Endpoint):
    @extend_schema(responses={200: MailChoices})
    def get(self, request: HttpRequest) -> HttpResponse:
        """Which kinds of mail the caller gets."""
        return answer(mail_choices(self.actor))

    @extend_schema(request=MailChoices, responses={200: MailChoices})
    def patch(self, request: HttpRequest) -> HttpResponse:
        choose_mail(self.actor, to_builtins(self.body(MailChoices)))
        return answer(mail_choices(self.actor))


urlpatterns = [route("me/mail", MailView)]
