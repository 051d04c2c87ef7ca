//! An example shop API with legacy quirks: products cannot be filtered, and an unknown product gives an error
//! body with status 200.

use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::rest::{Api, Call, Response, error, ok};

pub struct Shop {
    products: Vec<Product>,
    orders: Vec<Order>,
}

#[derive(Serialize)]
struct Product {
    id: &'static str,
    name: &'static str,
    category: &'static str,
    price: f64,
    stock: u32,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Order {
    id: &'static str,
    customer: &'static str,
    product_id: &'static str,
    quantity: u32,
    total: f64,
    status: &'static str,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StockUpdate {
    product_id: String,
    quantity: u32,
}

impl Default for Shop {
    fn default() -> Self {
        let products = [
            ("P001", "Laptop", "computers", 1299.0, 12),
            ("P002", "Monitor", "computers", 349.5, 3),
            ("P003", "Keyboard", "accessories", 89.9, 0),
            ("P004", "Mouse", "accessories", 24.5, 140),
            ("P005", "Headphones", "audio", 199.0, 0),
            ("P006", "Speaker", "audio", 59.25, 4),
        ];
        let orders = [
            ("O1001", "C17", "P001", 2, 2598.0, "paid"),
            ("O1002", "C42", "P002", 1, 349.5, "unpaid"),
            ("O1003", "C17", "P004", 10, 245.0, "shipped"),
            ("O1004", "C08", "P006", 3, 177.75, "unpaid"),
        ];
        Self {
            products: products
                .map(|(id, name, category, price, stock)| Product { id, name, category, price, stock })
                .into(),
            orders: orders
                .map(|(id, customer, product_id, quantity, total, status)| Order {
                    id,
                    customer,
                    product_id,
                    quantity,
                    total,
                    status,
                })
                .into(),
        }
    }
}

impl Api for Shop {
    fn answer(&mut self, call: &Call<'_>) -> Response {
        match (call.method, call.path.as_slice()) {
            ("GET", ["products"]) => ok(json!(self.products)),
            ("GET", ["products", id]) => match self.products.iter().find(|product| product.id == *id) {
                Some(product) => ok(json!(product)),
                None => ok(json!({"error": format!("there is no product {id}")})),
            },
            ("GET", ["orders"]) => {
                let wanted =
                    |order: &&Order| call.query("status").is_none_or(|status| status == order.status);
                ok(json!(self.orders.iter().filter(wanted).collect::<Vec<_>>()))
            }
            ("GET", ["orders", id]) => match self.orders.iter().find(|order| order.id == *id) {
                Some(order) => ok(json!(order)),
                None => error(StatusCode::NOT_FOUND, format!("there is no order {id}")),
            },
            ("POST", ["stock", "update"]) => match call.json() {
                Ok(update) => self.update_stock(update),
                Err(cause) => error(StatusCode::BAD_REQUEST, cause),
            },
            _ => error(StatusCode::NOT_FOUND, "no such route"),
        }
    }
}

impl Shop {
    fn update_stock(&mut self, StockUpdate { product_id, quantity }: StockUpdate) -> Response {
        let Some(product) = self.products.iter_mut().find(|product| product.id == product_id) else {
            return error(StatusCode::NOT_FOUND, format!("there is no product {product_id}"));
        };
        let previous = std::mem::replace(&mut product.stock, quantity);
        ok(json!({"productId": product_id, "previousStock": previous, "stock": quantity}))
    }
}
