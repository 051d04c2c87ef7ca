"""Orders and their refunds, in Django REST framework.

`python service.py HOST:PORT [ORDERS]` keeps its database in the current directory. Like many old services, it makes a
refund for each request that it gets, and knows nothing of approvals or repeats.
"""

import secrets
import sys
from pathlib import Path

import django
from django.apps import AppConfig, apps
from django.conf import settings

PASSWORD = "example-refunds-password"


class Refunds(AppConfig):
    name = "__main__"
    label = "shop"


settings.configure(
    ALLOWED_HOSTS=["*"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.db", "OPTIONS": {"timeout": 60}}},
    DEFAULT_AUTO_FIELD="django.db.models.AutoField",
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "__main__.Refunds"],
    # The default hasher is slow on purpose.
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    REST_FRAMEWORK={
        "DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework.authentication.BasicAuthentication"],
        "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    },
    ROOT_URLCONF=__name__,
    SECRET_KEY=secrets.token_hex(),
)
django.setup()

# ruff: noqa: E402 (these modules need the settings)
from django.contrib.auth.models import User
from django.core.servers.basehttp import run
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from rest_framework import mixins, routers, serializers, viewsets


class Order(models.Model):
    customer = models.CharField(max_length=100)
    card = models.CharField(max_length=19)
    total = models.IntegerField()

    def refunded(self) -> int:
        return sum(refund.amount for refund in self.refund_set.all())


class Refund(models.Model):
    order = models.ForeignKey(Order, models.CASCADE)
    amount = models.PositiveIntegerField()
    reference = models.CharField(max_length=36, blank=True, db_index=True)


class OrderSerializer(serializers.ModelSerializer):
    class Meta:
        model = Order
        fields = ["id", "customer", "card", "total", "refunded"]


class RefundSerializer(serializers.ModelSerializer):
    class Meta:
        model = Refund
        fields = ["id", "order", "amount", "reference"]


class OrderViews(viewsets.ReadOnlyModelViewSet):
    queryset = Order.objects.all()
    serializer_class = OrderSerializer


class RefundViews(mixins.CreateModelMixin, viewsets.ReadOnlyModelViewSet):
    queryset = Refund.objects.all()
    serializer_class = RefundSerializer

    def filter_queryset(self, queryset: models.QuerySet) -> models.QuerySet:
        given = self.request.query_params
        return queryset.filter(**{name: given[name] for name in ["order", "reference"] if name in given})


router = routers.SimpleRouter()
router.register("api/orders", OrderViews)
router.register("api/refunds", RefundViews)
urlpatterns = router.urls


def create_database(orders: int) -> None:
    with connection.schema_editor() as editor:
        for model in apps.get_models():
            editor.create_model(model)
    User.objects.create_user("agent", password=PASSWORD)
    customers = ["Acme", "Birch & Söhne", "Cobalt"]
    Order.objects.bulk_create(
        Order(customer=customers[number % 3], card="4111 1111 1111 1111", total=900) for number in range(orders)
    )


if __name__ == "__main__":
    if not Path("shop.db").exists():
        create_database(int(sys.argv[2]) if len(sys.argv) > 2 else 20)
    host, port = sys.argv[1].split(":")
    run(host, int(port), get_wsgi_application(), threading=True)
