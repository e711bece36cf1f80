from django.urls import include, path

urlpatterns = [
    path("api/v1/", include("workqueues.api.urls")),
    path("", include("workqueues.odata.urls")),
    path("", include("portal.urls")),
]
