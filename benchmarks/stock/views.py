import uuid

from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils import timezone
from rest_framework import serializers
from rest_framework.authentication import TokenAuthentication
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from benchmarks.stock.models import Item


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"


class ItemSerializer(serializers.ModelSerializer):
    class Meta:
        model = Item
        fields = "__all__"


class ResultSerializer(serializers.Serializer):
    lease = serializers.UUIDField()
    outcome = serializers.ChoiceField(["processed", "exception"])
    output = serializers.JSONField(default=None)


class Claim(APIView):
    authentication_classes = [BearerAuthentication]

    def post(self, request: Request, queue: str) -> Response:
        ready = Item.objects.filter(queue=queue, status="queued").order_by("priority", "id")
        with transaction.atomic():
            if (item := ready.select_for_update(skip_locked=True).first()) is None:
                return Response({"items": []})
            item.status, item.lease = "processing", uuid.uuid4()
            item.robot, item.started_at = request.user, timezone.now()
            item.save(update_fields=["status", "lease", "robot", "started_at"])
        return Response({"items": [ItemSerializer(item).data]})


class Finish(APIView):
    authentication_classes = [BearerAuthentication]

    def post(self, request: Request, item_id: int) -> Response:
        serializer = ResultSerializer(data=request.data)
        serializer.is_valid(raise_exception=True)
        result = serializer.validated_data
        with transaction.atomic():
            held = Item.objects.select_for_update().filter(status="processing", lease=result["lease"])
            item = get_object_or_404(held, id=item_id)
            item.status, item.output, item.finished_at = result["outcome"], result["output"], timezone.now()
            item.save(update_fields=["status", "output", "finished_at"])
        return Response(ItemSerializer(item).data)


urlpatterns = [
    path("api/v1/queues/<queue>/claim", Claim.as_view()),
    path("api/v1/items/<int:item_id>/finish", Finish.as_view()),
    path("healthz", lambda request: HttpResponse()),
]
