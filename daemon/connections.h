/* Limits how many connections an HTTP server has, and for how long. libevent limits only silence,
 * so a client that sends or reads a byte now and then could stay for ever. */
#ifndef SP_DAEMON_CONNECTIONS_H
#define SP_DAEMON_CONNECTIONS_H

#include <event2/http.h>

#define SP_MAX_CONNECTIONS 128
#define SP_REQUEST_SECONDS 10 /* to send a request */
#define SP_REPLY_SECONDS 60   /* to read a reply */

typedef struct SpConnections SpConnections;

SpConnections *sp_connections_new(struct event_base *base, struct evhttp *http);
/* After evhttp_free. */
void sp_connections_free(SpConnections *connections);

/* In the order in which they make room for a newcomer, the oldest first. */
typedef enum { SP_STAGE_ASKING, SP_STAGE_READING, SP_STAGE_WAITING } SpConnectionStage;
void sp_connections_advance(SpConnections *connections, struct evhttp_request *request,
                            SpConnectionStage stage);

#endif
