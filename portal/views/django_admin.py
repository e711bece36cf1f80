from django.urls import path

from portal.admin.site import site

urlpatterns = [path("admin/", site.urls)]
