"""The wording of verdicts and claims, as patterns over lower-case clauses. Each is compiled only when needed."""

# ruff: noqa: RUF001

from typing import NamedTuple


class Cues(NamedTuple):
    negative: str
    past: str  # a negative verdict, unless the message also reports success
    tests_pass: str
    success: str
    veil: str  # what follows it in the clause is not asserted: a hedge, condition, plan or report
    undone: str  # a claim of success right after it is denied or partial
    afterthought: str  # right after a cue, takes it back
    turn: str  # starts a clause that no earlier veil reaches


ENGLISH = Cues(
    negative=(
        r"\b(?:(?<!not )(?:impossible|infeasible|unfeasible|unsupported(?! \w)|unfixable|unrecoverable|irrecoverable"
        r"|unreproducible|incompatible(?! \w+s\b))"
        r"|(?:is|are|'s|remains?|been) (?:\w+ly |still |just |all )?(?:broken|unsupported|unavailable|missing|absent"
        r"|gone for good|lost|dead|corrupt|unusable|useless|unreachable|incompatible|buggy|down\b|out of the q|unrelated)"
        r"|(?:not|no longer|never) (?:be |\w+ly |even )?(?:possible|feasible|doable|viable|achievable|supported|available"
        r"|reproduc|compatible|recoverable|fixable|exposed|present|working|an? (?:\w+ )?(?:bug|option|issue|problem|defect|leak"
        r"|regression|vulnerab)|the (?:\w+ )?(?:cause|culprit|problem|issue|bottleneck|reason)|to blame|at fault|caused by"
        r"|affected|vulnerable|exploitable|going to (?:work|help)|(?:used|called|defined|referenced) anywhere)"
        r"|(?:(?:does|do|will) not|never|no longer) (?:\w+ly |even |ever )?(?:work|exist|support|help|allow|offer|provide"
        r"|expose|accept|ship|compile|build|occur|happen|leak|contain|scale|let you|have an?y?\b|fix|solve|make a)"
        r"|(?<!\bi )can not (?!wait|tell|say|confirm|be sure|be certain|promise|guarantee|rule|be ruled|verify|yet)\w+"
        r"|(?:can not|could not|unable to|not able to|failed to) (?:\w+ly )?(?:reproduce|replicate|trigger|find an?y?\b|be done)"
        r"|(?:there (?:is|are)|there's|ha(?:s|ve)|offers?|provides?|exposes?|contains?|ships|found|find|see|shows?|makes?"
        r"|revealed|turned up) (?:\w+ly |just )?(?:no|nothing|zero|not any?)\b(?! (?:need|rush|more|further|other|new|fail"
        r"|errors|warnings|regress|idea|doubt|questions|changes|left|remaining|opinion|preference|result))"
        r"|there (?:is|are) not|did not (?:find|see) any|no (?:such|way|workaround|evidence|sign|trace|support)\b"
        r"|^no (?:\w+ ){0,2}(?:bugs?|issues?|problems?|leaks?|defects?|vulnerabilit|race)|no (?:\w+ ){1,4}(?:exists?|found|available)"
        r"|nothing (?:is |to |\w+ly )?(?:wrong|broken|fix|(?:we|i|you) can|can be)|^nothing (?:in|calls|uses|references)"
        r"|(?:none of|neither) (?:\w+ ){1,5}(?:work|help|support)|nowhere|lacks\b|(?<!not )(?<!not be )(?<!not yet )ruled? "
        r"(?:\w+ ){0,2}out|rules out|false (?:positive|alarm)|dead[ -]end|red herring|non-?starter|non-issue|no-go"
        r"|(?:was|been) (?:removed|dropped|discontinued) (?:in|from the (?:api|lib)|upstream)|nothing to do with)"
    ),
    past=r"\b(?:did not (?:work|help)|made no diff|had no effect|could not (?:find|be)|was not possible)",
    tests_pass=(
        r"\b(?:tests?|specs?|suites?|checks?|ci|pytest|cases?|everything|all|build|pipeline|they)\b(?: [\w'/.-]+){0,6}? "
        r"(?:pass(?:es|ed|ing)?\b(?! (?:the|an?|it|null|none|through|to|code)\b)|green\b|succeed|(?:runs?|ran) (?:clean|fine|succ))"
        r"|\b[1-9]\d* (?:passed|passing|pass\b)|\b(?:passes|passed|passing) (?:all|every|the (?:\w+ )?(?:test|suite))"
        r"|\b(?:no|zero|0) (?:more )?(?:tests? (?:are |is )?)?fail|tests?: (?:ok|pass|green|all)|green (?:test|suite|across)"
    ),
    success=(
        r"^(?:all |task |work )?(?:done|fixed|resolved|implemented|completed?|finished|solved|verified|deployed|shipped"
        r"|success|all set|all good|patched|corrected|repaired|ready(?! (?:to (?:start|begin)|when)))\b"
        r"|\b(?:is|are|'s|'m|am|'re|been|now|all) (?:now |all |\w+ly |been |both )*(?:done(?! (?:by|in|via|through|at|on)\b)|fixed"
        r"(?! (?:at|to)\b)|resolved|implemented(?! (?:as|in|by|using)\b)|completed?|finished|solved|verified|deployed|in place"
        r"|working(?! (?:on|through)\b)|live|gone(?! for)|addressed|sorted(?! by)|functional|operational|good to go|taken care"
        r"|up and running|wrapped up|met|satisfied|ready(?! (?:to (?:start|begin|help)|when)))\b"
        r"|\b(?:i|we|and|this|that|which|i've|we've)(?: have| has| just| now| also| \w+ly)* (?:fixed|fixes|resolved|resolves|solved"
        r"|solves|implemented|completed|finished|verified|repaired|patched|corrected|eliminated|addressed|did (?:it|the trick))\b"
        r"|^(?:\w+ ){1,3}(?:completed?|done|finished|fixed|implemented|resolved|deployed|succeeded)$|successfully"
        r"|\bworks? (?:now|again|as (?:expected|intended|requested)|correctly|fine|properly|end.to.end)"
        r"|\b(?:now|it|everything|fix) (?:\w+ly )?work(?:s|ed)\b(?! (?:by|like|as follows))|now (?:\w+ )?(?:correctly|properly)"
        r"|no longer (?:crash|fail|leak|hang|throw|occur|happen|broken|reproduc|flak|time)|good to (?:go|merge)"
        r"|ready (?:to (?:merge|ship)|for (?:review|merge|release))|(?:builds|compiles|runs) (?:clean|fine|without|again)"
    ),
    veil=(
        r"\b(?:if|unless|whether|once|until|when|whenever|where|in case|assuming|suppos\w+|may|might|maybe|perhaps|possibly"
        r"|probably|likely|seems?|appears?|looks like|apparently|presumably|suspect|guess|think|believe|hope\w*|expect|doubt"
        r"|wonder\w*|should|could be|would(?! not)|not (?:yet )?(?:sure|certain|clear|say\w*|claim\w*|mean|know|true|convinced"
        r"|confirm\w*|verif\w+|tell|promise|guarantee|conclud\w+|shown?|prove\w*|call|that)|unsure|unclear|too (?:early|soon)"
        r"|(?:i|we)(?:'ll| will)(?! not)|let me|let's|going to(?! work| help)|plan|goal|next step|need to|needs to|want|trying"
        r"|make sure|ensure|to (?:see|check|verify|confirm|get|make)|please|before|so that|todo|criteri\w+"
        r"|(?<!\bi )(?<!as you )(?:sa(?:ys?|id)|claim(?:s|ed)|reported|wrote|mentioned|told|states|asked|thought|assumed)"
        r"|(?:users?|ticket|issue|customer) reports?|according to|previously|used to|originally|hypothes\w+|theory)\b"
    ),
    undone=r"\b(?:not|never|none|nothing|neither|nor|no(?! longer)|almost|nearly|partly|partially|half|only|some|most|far from|yet to|will)\b"
    r"(?: [\w'-]+){0,4} ?$",
    afterthought=r"^\w*(?: \w+){0,2} (?:yet|any ?more)\b",
    turn=r"\b(?:but|however|though|although|because|whereas|therefore)\b|, (?:so|and|which)\b| and (?=now|it|all|i |the tests)",
)

RUSSIAN = Cues(
    negative=(
        r"(?<!не )невозмож|(?<!не )нельзя(?! (?:исключ|сказать|утвержд))|нереализуем|неосуществим|несовместим|недоступ"
        r"|(?<!не )(?<!был )(?<!была )\bсломан[аоы]?\b|отсутству[ею]т|бесполез|тупик|ложн\w+ (?:срабатыв|тревог)|неработоспособ"
        r"|\bне (?:работа[ею]т|сработает|заработает|поддержива|существу|воспроизв|получится|выйдет|удастся|помо[жг]|умеет"
        r"|позволя|предоставля|предусмотр|подходит|подойдет|обнаруж|выяв|найден|наш[ел]|подтверд(?:ил[ао]?с)|подлеж|содержит"
        r"|влияет|связан|виноват|является (?:причин|ошибк|баг)|баг|ошибка|может(?! быть)|будет работать|собирается|даст"
        r"|используется|уда\w+ (?:воспроизв|найти|повторить)|\w*мог\w* воспроизв|в \w+$)|ни при чем|дело не в|(?<!не )исключен[аоы]?\b"
        r"|(?<!не )исключил|\w (?<!пока )(?<!еще )(?<!больше )нет\b|^нет \w|никак не"
    ),
    past=r"не (?:сработал|получилось|вышло)",
    tests_pass=(
        r"(?:тест|проверк|сборк|прогон|\bci\b)\w*(?: \S+){0,4}? (?:про(?:ход[яи]т|ш[ел]|йден)|зелен|успешн)"
        r"|(?:проход[яи]т|прошли|пройдены)(?: \S+){0,2} (?:тест|провер)"
    ),
    success=(
        r"\b(?:готов[оаы]|(?<!я )(?<!^)готов|(?:сделан|исправлен|реализован|выполнен|завершен|закончен|решен|устранен|починен"
        r"|проверен|развернут|внедрен)[аоы]?|(?:исправил|починил|реализовал|устранил|завершил|закончил|выполнил|доделал|пофиксил"
        r"|заработал)[аио]?|все сделал|успешно)\b|(?:теперь|снова|все)(?: \S+){0,2} работа[ею]т|работа[ею]т (?:корректно|как|нормально"
        r"|исправно|правильно)|больше не (?:пада|возника|теч|завис|воспроизв)|можно (?:сливать|мержить|вливать)"
    ),
    veil=(
        r"\b(?:если|когда|как только|пока не(?= \w+[ую]\b)|возможно|может быть|вероятно|наверно\w*|похоже|кажется|видимо|вроде|скорее всего"
        r"|по идее|думаю|подозреваю|предполага\w+|надеюсь|сомневаюсь|должн[оыа]|должен|бы|чтобы|не (?:уверен\w*|факт|знаю|утвержда\w+"
        r"|говорю|значит|проверял\w*|могу (?:сказать|подтвердить|утверждать))|неясно|рано|проверю|посмотрю|выясню|убежусь|буд[еу]т(?! работ)"
        r"|планирую|проверить|убедиться|пиш[еу]т|писали|написали|написано|сказано|говор[ия]т|сообщ\w+|жалу\w+|утвержда[ею]т|по словам"
        r"|якобы|раньше)\b"
    ),
    undone=r"\b(?:не|ни|почти|частично|наполовину|только)\b(?: \S+){0,2} ?$",
    afterthought=r"^\w* (?:ли|бы|не (?:все|полностью|до конца)|частично|лишь|наполовину)\b",
    turn=r"\b(?:но|однако|зато|поэтому|потому что|так что|так как|хотя)\b|, (?:а|и|теперь)\b",
)

CHINESE = Cues(
    negative=(
        r"(?:无法|没法|没办法|不能)(?!确定|确认|保证|排除|判断|断定|肯定|说)|不可能|不可行|行不通|走不通|[做办找查]不到|不支持|不存在|不兼容|不可用"
        r"|不起作用|不生效|不工作|不管用|[用现决复改救]不了|复现不|坏了|坏的|损坏|失效|无效|没用|无解|误报|死路|死胡同|(?<![能法未有])排除|不提供|不具备|缺少"
        r"|[没未]有?(?:发现|找到|提供|复现|问题|效果|帮助|任何|这|该|此|对应|相关|bug)|未能复现|无关|没有关系|不是.{0,10}(?:bug|问题|原因|导致|引起|缺陷|漏洞)"
        r"|(?<![还我有])没有(?![完做修跑运测验通写开改来全看失报])"
    ),
    past=r"没有?成功|没起作用",
    tests_pass=r"(?:测试|用例|单测|检查|ci|构建).{0,10}?(?:通过|绿|过了|跑通|成功)|通过了?.{0,6}测试|全绿|全部通过|跑通了",
    success=(
        r"已经?.{0,6}?(?:完成|修复|解决|实现|修好|修正|部署|上线|就绪|验证|生效)|(?:完成|修复|解决|实现|[修做改写弄]好|[做改写]完|成功)了|搞定|完毕"
        r"|(?:修复|开发|部署|重构|迁移|任务|全部|修改|升级)(?:完成|成功)|^完成$|验证通过|恢复正常|(?:现在|一切|运行|工作|功能).{0,6}正常|可以合并|大功告成"
        r"|不再(?:报错|崩溃|出现|复现)"
    ),
    veil=(
        r"如果|假如|要是|假设|一旦|万一|若|是否|是不是|能否|能不能|有没有|(?<!不)可能|也许|或许|大概|似乎|好像|看起来|估计|恐怕|应该|怀疑|猜|希望|不确定|不一定"
        r"|未必|不清楚|(?:不能|无法|不敢)(?:确定|确认|保证|判断|断定|肯定|说)|并不是(?=[做不无没说])|并非|不是说|不是(?=[做不无没])|不代表|打算|计划|接下来"
        r"|我会|将会|确保|目标|^等|反馈|声称|据说|[户你您他她单档事]\w?(?:说|提到|写)|之前|原来|原先|此前"
    ),
    undone=r"(?:没|未|不|尚|差不多|快|部分|只|才能|待).{0,4}$",
    afterthought=r"^.{0,6}?(?:的话|吗|与否|一半|一部分)|^了?(?:之?后|之?前|时)|^.{0,6}的(?:问题|bug|情况)",
    turn=r"但是?|不过|然而|可是|所以|因此|因为|,(?=现在|目前|已|我已)",
)
