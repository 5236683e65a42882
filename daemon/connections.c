#include "daemon/connections.h"

#include <event2/bufferevent.h>
#include <event2/event.h>
#include <glib.h>
#include <stdbool.h>
#include <sys/socket.h>

enum { MOST_UNREAD = 1 << 16 };

typedef struct {
    struct bufferevent *stream; /* a reference of our own */
    SpConnectionStage stage;
    gint64 since_us;
} Connection;

struct SpConnections {
    GArray *open; /* Connection */
    struct event *timer;
};

/* The server clears a stream's callbacks when it is done with it. */
static bool is_closed(const Connection *connection)
{
    bufferevent_event_cb on_event;
    bufferevent_getcb(connection->stream, NULL, NULL, &on_event, NULL);
    return !on_event;
}

static bool is_overdue(const Connection *connection, gint64 now_us)
{
    gint64 seconds = connection->stage == SP_STAGE_ASKING ? SP_REQUEST_SECONDS : SP_REPLY_SECONDS;
    return connection->stage != SP_STAGE_WAITING &&
           now_us - connection->since_us > seconds * G_USEC_PER_SEC;
}

/* The server sees the socket fail, and frees the rest. */
static void drop(void *element)
{
    Connection *connection = element;
    if (!is_closed(connection))
        shutdown(bufferevent_getfd(connection->stream), SHUT_RDWR);
    bufferevent_decref(connection->stream);
}

static Connection *connection_at(const SpConnections *connections, guint index)
{
    return &g_array_index(connections->open, Connection, index);
}

static void sweep(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *user)
{
    SpConnections *connections = user;
    gint64 now_us = g_get_monotonic_time();
    for (guint i = connections->open->len; i-- > 0;) {
        const Connection *connection = connection_at(connections, i);
        if (is_closed(connection) || is_overdue(connection, now_us))
            g_array_remove_index(connections->open, i);
    }
}

/* Refusing the newcomer would let stalled clients lock the others out. */
static void make_room(SpConnections *connections)
{
    sweep(-1, 0, connections);
    if (connections->open->len < SP_MAX_CONNECTIONS)
        return;
    guint worst = 0;
    for (guint i = 1; i < connections->open->len; i++) {
        if (connection_at(connections, i)->stage < connection_at(connections, worst)->stage)
            worst = i;
    }
    g_array_remove_index(connections->open, worst);
}

static struct bufferevent *on_accept(struct event_base *base, void *user)
{
    SpConnections *connections = user;
    make_room(connections);
    Connection connection = {bufferevent_socket_new(base, -1, 0), SP_STAGE_ASKING,
                             g_get_monotonic_time()};
    if (connection.stream) {
        bufferevent_setwatermark(connection.stream, EV_READ, 0, MOST_UNREAD);
        bufferevent_incref(connection.stream);
        g_array_append_val(connections->open, connection);
    }
    return connection.stream;
}

SpConnections *sp_connections_new(struct event_base *base, struct evhttp *http)
{
    SpConnections *connections = g_new(SpConnections, 1);
    connections->open = g_array_new(FALSE, FALSE, sizeof(Connection));
    g_array_set_clear_func(connections->open, drop);
    connections->timer = event_new(base, -1, EV_PERSIST, sweep, connections);
    event_add(connections->timer, &(struct timeval){.tv_sec = 1});
    evhttp_set_bevcb(http, on_accept, connections);
    return connections;
}

void sp_connections_free(SpConnections *connections)
{
    event_free(connections->timer);
    g_array_unref(connections->open);
    g_free(connections);
}

void sp_connections_advance(SpConnections *connections, struct evhttp_request *request,
                            SpConnectionStage stage)
{
    struct evhttp_connection *link = evhttp_request_get_connection(request);
    const struct bufferevent *stream = link ? evhttp_connection_get_bufferevent(link) : NULL;
    for (guint i = 0; i < connections->open->len; i++) {
        Connection *connection = connection_at(connections, i);
        if (connection->stream == stream)
            *connection = (Connection){connection->stream, stage, g_get_monotonic_time()};
    }
}
