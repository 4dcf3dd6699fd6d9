"""The shop's orders in SQLite, and the tools that read and change them.

The tools enforce no policy. That is the map's job.
"""

import sqlite3
from contextlib import closing

SCHEMA = """
CREATE TABLE IF NOT EXISTS orders (
    id TEXT PRIMARY KEY, item TEXT, status TEXT, paid REAL, late INTEGER,
    address TEXT, postcode TEXT, delivery TEXT
);
CREATE TABLE IF NOT EXISTS refunds (id INTEGER PRIMARY KEY, order_id TEXT, amount REAL);
CREATE TABLE IF NOT EXISTS notes (order_id TEXT, text TEXT);
INSERT OR IGNORE INTO orders VALUES
    ('A11', 'helmet', 'placed', 45, 0, '4 Mill Lane', '60614', 'Tuesday'),
    ('A12', 'saddle', 'placed', 70, 0, '4 Mill Lane', '60614', 'Tuesday'),
    ('B21', 'pump', 'shipped', 25, 1, '4 Mill Lane', '60614', 'Monday'),
    ('B22', 'bell', 'shipped', 12, 0, '4 Mill Lane', '60614', 'Monday'),
    ('C31', 'lamp', 'delivered', 30, 0, '4 Mill Lane', '60614', NULL),
    ('C32', 'lock', 'delivered', 55, 0, '4 Mill Lane', '60614', NULL),
    ('D41', 'wheel', 'delivered', 240, 0, '4 Mill Lane', '60614', NULL);
"""
NO_SUCH_ORDER = {"error": "There is no such order."}


class Shop:
    def __init__(self, path):
        self.path = path
        with closing(sqlite3.connect(path)) as database:
            database.executescript(SCHEMA)

    def query(self, sql, *values):
        """Run one statement in its own transaction, and return the first row, if any."""
        with closing(sqlite3.connect(self.path)) as database, database:
            database.row_factory = sqlite3.Row
            rows = database.execute(sql, values).fetchall()
        return dict(rows[0]) if rows else None

    def get_order(self, order_id: str) -> dict:
        """Look up an order."""
        order = self.query(
            "SELECT item, status, paid, late, address, postcode,"
            " (SELECT total(amount) FROM refunds WHERE order_id = orders.id) AS refunded"
            " FROM orders WHERE id = ?",
            order_id,
        )
        return order | {"late": bool(order["late"])} if order else NO_SUCH_ORDER

    def get_delivery_date(self, order_id: str) -> dict:
        """Get the day on which an order will arrive."""
        return self.query("SELECT delivery FROM orders WHERE id = ?", order_id) or NO_SUCH_ORDER

    def check_postcode(self, order_id: str, postcode: str) -> dict:
        """Check the postcode that the customer gives for an order."""
        match = self.query("SELECT 1 FROM orders WHERE id = ? AND postcode = ?", order_id, postcode)
        return {"correct": match is not None}

    def cancel_order(self, order_id: str) -> str:
        """Cancel an order."""
        self.query("UPDATE orders SET status = 'cancelled' WHERE id = ?", order_id)
        return "Cancelled."

    def refund_order(self, order_id: str, amount: float) -> dict:
        """Refund an amount in dollars."""
        refund = self.query(
            "INSERT INTO refunds VALUES (NULL, ?, ?) RETURNING id", order_id, amount
        )
        return {"refunded": amount, "reference": f"R-{7000 + refund['id']}"}

    def change_address(self, order_id: str, address: str) -> str:
        """Change an order's delivery address."""
        self.query(
            "UPDATE orders SET address = ?, delivery = 'Friday' WHERE id = ?", address, order_id
        )
        return "Changed."

    def add_note(self, order_id: str, text: str) -> str:
        """Add a note to an order."""
        self.query("INSERT INTO notes VALUES (?, ?)", order_id, text)
        return "Noted."

    def tools(self):
        reads = [self.get_order, self.get_delivery_date, self.check_postcode]
        return [*reads, self.cancel_order, self.refund_order, self.change_address, self.add_note]
