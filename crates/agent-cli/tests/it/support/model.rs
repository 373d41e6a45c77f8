//! A scripted model that streams Chat Completions over HTTP, on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use parking_lot::{Condvar, Mutex};
use serde_json::{Value, json};

use super::process::PATIENCE;

/// Each reply counts 1,000 tokens in and 100 out.
pub(crate) struct Model {
    /// The API root.
    pub(crate) url: String,
    address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
    closed: Gate,
}

impl Model {
    /// Gives the reply for the conversation's [turn](Request::turn), so a script survives a resume,
    /// a fork and a race. Past its end, the last reply is repeated.
    pub(crate) fn script(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies = Vec::from_iter(replies);
        Self::from_fn(move |request| replies[request.turn().min(replies.len() - 1)].clone())
    }

    /// Works out each reply from its request. Requests are served at once, each on a thread.
    pub(crate) fn from_fn(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let url = format!("http://{address}/v1");
        let model = Self { url, address, requests: Arc::default(), closed: Gate::new() };
        let (script, requests) = (Arc::new(script), Arc::clone(&model.requests));
        let closed = model.closed.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !closed.is_open()) {
                let (script, requests) = (Arc::clone(&script), Arc::clone(&requests));
                // An error means that the client has gone, which some tests see to.
                thread::spawn(move || {
                    let request = Request::read(&stream)?;
                    requests.lock().push(request.clone());
                    script(&request).send(request.turn(), &stream)
                });
            }
        });
        model
    }

    /// Every request so far, in order.
    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.lock().clone()
    }

    pub(crate) fn count(&self) -> usize {
        self.requests.lock().len()
    }

    #[track_caller]
    pub(crate) fn last_request(&self) -> Request {
        self.requests().pop().expect("the model was never called")
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.closed.release();
        let _ = TcpStream::connect(self.address);
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Request {
    /// The request line and the headers, in lower case.
    pub(crate) head: String,
    pub(crate) body: Value,
}

impl Request {
    /// How many replies the conversation already holds.
    pub(crate) fn turn(&self) -> usize {
        self.messages().iter().filter(|message| message["role"] == "assistant").count()
    }

    /// The text of the last message: the task, a tool's result or a failed verify.
    pub(crate) fn last(&self) -> &str {
        self.messages().last().and_then(|message| message["content"].as_str()).unwrap_or_default()
    }

    /// Whether any message holds `text`.
    pub(crate) fn mentions(&self, text: &str) -> bool {
        self.messages().iter().filter_map(|it| it["content"].as_str()).any(|it| it.contains(text))
    }

    fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().map_or(&[], Vec::as_slice)
    }

    fn read(stream: &TcpStream) -> io::Result<Self> {
        let (mut stream, mut head) = (BufReader::new(stream), String::new());
        while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head)? > 0 {}
        let head = head.to_lowercase();
        let length = head.lines().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        stream.read_exact(&mut body)?;
        Ok(Self { head, body: serde_json::from_slice(&body)? })
    }
}

#[derive(Clone, Default)]
pub(crate) struct Reply {
    text: String,
    calls: Vec<(String, Value)>,
    rejection: Option<u16>,
    gate: Option<Gate>,
}

/// Text alone, which ends the work.
pub(crate) fn says(text: &str) -> Reply {
    Reply { text: text.to_owned(), ..Reply::default() }
}

pub(crate) fn call(tool: &str, args: Value) -> Reply {
    Reply { calls: vec![(tool.to_owned(), args)], ..Reply::default() }
}

pub(crate) fn write(path: &str, content: &str) -> Reply {
    call("write_file", json!({"path": path, "content": content}))
}

pub(crate) fn shell(command: &str) -> Reply {
    call("shell", json!({"command": command}))
}

impl Reply {
    /// An HTTP error.
    pub(crate) fn rejects(status: u16, message: &str) -> Self {
        Self { rejection: Some(status), ..says(message) }
    }

    /// One reply with the text and the calls of both.
    pub(crate) fn and(mut self, other: Self) -> Self {
        self.text += &other.text;
        self.calls.extend(other.calls);
        self
    }

    /// Isn't sent until `gate` is released.
    pub(crate) fn held(self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    fn send(self, turn: usize, mut stream: &TcpStream) -> io::Result<()> {
        self.gate.inspect(Gate::pass);
        let head = |status, kind| {
            format!(
                "HTTP/1.1 {status} Scripted\r\ncontent-type: {kind}\r\nconnection: close\r\n\r\n"
            )
        };
        if let Some(status) = self.rejection {
            let body = json!({"error": {"message": self.text}});
            return write!(stream, "{}{body}", head(status, "application/json"));
        }
        let finish = if self.calls.is_empty() { "stop" } else { "tool_calls" };
        let words = self.text.split_inclusive(' ').map(|word| json!({"content": word}));
        let calls = self.calls.iter().enumerate().map(|(index, (name, args))| {
            let function = json!({"name": name, "arguments": args.to_string()});
            let id = format!("call_{turn}_{index}");
            json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": function}]})
        });
        let chunks =
            words.chain(calls).map(|delta| json!({"choices": [{"index": 0, "delta": delta}]}));
        let end = [
            json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}),
            json!({"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}),
        ];
        stream.write_all(head(200, "text/event-stream").as_bytes())?;
        for chunk in chunks.chain(end) {
            stream.write_all(format!("data: {chunk}\n\n").as_bytes())?;
        }
        stream.write_all(b"data: [DONE]\n\n")
    }
}

/// Holds replies back. Once it is released it stays open.
#[derive(Clone, Default)]
pub(crate) struct Gate(Arc<(Mutex<Latch>, Condvar)>);

#[derive(Default)]
struct Latch {
    reached: bool,
    open: bool,
}

impl Gate {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    /// Waits until a request is being held.
    #[track_caller]
    pub(crate) fn wait(&self) {
        assert!(self.until(|latch| latch.reached), "no request came to the gate");
    }

    pub(crate) fn release(&self) {
        self.set(|latch| latch.open = true);
    }

    fn is_open(&self) -> bool {
        self.0.0.lock().open
    }

    fn pass(&self) {
        self.set(|latch| latch.reached = true);
        self.until(|latch| latch.open);
    }

    fn set(&self, change: impl FnOnce(&mut Latch)) {
        change(&mut self.0.0.lock());
        self.0.1.notify_all();
    }

    fn until(&self, holds: impl Fn(&Latch) -> bool) -> bool {
        let (latch, changed) = &*self.0;
        !changed.wait_while_for(&mut latch.lock(), |latch| !holds(latch), PATIENCE).timed_out()
    }
}
