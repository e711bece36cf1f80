from django.urls import include, path

urlpatterns = [
    path("api/v1/", include("workqueues.api.urls")),
    path("", include("portal.urls")),
]
