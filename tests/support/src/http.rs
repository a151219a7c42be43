//! HTTP servers on loopback: one that records what it is sent, and one that leaves the answer to the test.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use crate::{DEADLINE, wait_until};

/// A request, as it arrived.
#[derive(Debug, Clone)]
pub struct Request {
    /// The request line and the headers.
    pub head: String,
    /// As many bytes as `Content-Length` said.
    pub body: String,
    /// Which connection it came on, counted from 0.
    pub connection: usize,
}

impl Request {
    /// With its query.
    pub fn path(&self) -> &str {
        self.head.split(' ').nth(1).unwrap_or_default()
    }

    /// A header's value, by its name in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

/// Answers each request with a status line and any more headers, and a body.
pub struct HttpMock {
    port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl HttpMock {
    /// `answer` also gets the number of earlier requests.
    pub fn start(answer: fn(&Request, usize) -> (&'static str, String)) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let mock =
            Self { port: listener.local_addr().expect("it is bound").port(), requests: Arc::default() };
        let requests = mock.requests.clone();
        thread::spawn(move || {
            for (connection, stream) in listener.incoming().flatten().enumerate() {
                let requests = requests.clone();
                thread::spawn(move || {
                    let mut reader = BufReader::new(&stream);
                    while let Some(request) = read_request(&mut reader, connection) {
                        let mut requests = requests.lock().expect("no thread has panicked");
                        let (status, body) = answer(&request, requests.len());
                        requests.push(request);
                        drop(requests);
                        let response =
                            format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
                        let _ = (&stream).write_all(response.as_bytes());
                    }
                });
            }
        });
        mock
    }

    /// Its origin.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// What it has been sent so far.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().expect("no thread has panicked").clone()
    }
}

/// Takes connections, and answers nothing by itself.
pub struct SilentServer(TcpListener);

impl SilentServer {
    /// On a free port.
    pub fn start() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").expect("a free port"))
    }

    /// Its origin.
    pub fn url(&self) -> String {
        format!("http://{}", self.0.local_addr().expect("it is bound"))
    }

    /// Returns the connections once each has sent a request. A client refuses an answer that comes before its request.
    #[track_caller]
    pub fn wait_for_requests(&self, count: usize) -> Vec<TcpStream> {
        self.0.set_nonblocking(true).expect("it is a socket");
        let mut streams = Vec::new();
        wait_until("the clients to connect", || {
            streams.extend(self.0.incoming().map_while(Result::ok));
            streams.len() >= count
        });
        assert_eq!(streams.len(), count, "connections");
        for (connection, stream) in streams.iter().enumerate() {
            stream.set_read_timeout(Some(DEADLINE)).expect("it is a socket");
            read_request(&mut BufReader::new(stream), connection).expect("a request");
        }
        streams
    }
}

fn read_request(reader: &mut BufReader<&TcpStream>, connection: usize) -> Option<Request> {
    let mut request = Request { head: String::new(), body: String::new(), connection };
    while !request.head.ends_with("\r\n\r\n") {
        reader.read_line(&mut request.head).ok().filter(|&length| length > 0)?;
    }
    let length = request.header("content-length").map_or(Some(0), |length| length.parse().ok())?;
    reader.take(length).read_to_string(&mut request.body).ok()?;
    Some(request)
}
